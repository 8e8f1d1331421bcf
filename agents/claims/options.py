from typing import Annotated, get_args

from pydantic import BaseModel, BeforeValidator, Field

from factmill.schemas import Role


def _roles(value: object) -> str:
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list | tuple | set | frozenset):
        raise ValueError("must be roles separated by commas")
    given = {str(role).strip().lower() for role in listed} - {""}
    if not given or not given <= set(get_args(Role)):
        raise ValueError("must be one or more of user, assistant, system and tool, separated by commas")
    return ",".join(role for role in get_args(Role) if role in given)


class ClaimOptions(BaseModel):
    embedding_model: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="Finds near claims; a model's name or a folder",
    )
    trusted_roles: Annotated[str, BeforeValidator(_roles)] = Field(
        "user", description="Roles whose word about a person holds, separated by commas"
    )
