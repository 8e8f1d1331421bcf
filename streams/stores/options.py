from pydantic import BaseModel, Field, SecretStr


class StoreOptions(BaseModel):
    store: SecretStr | None = Field(
        None,
        description="`sqlite:PATH`, `postgresql://…` or `neo4j://…`; default `store.sqlite3` in `data_dir`",
    )
