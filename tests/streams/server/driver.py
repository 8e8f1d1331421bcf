"""Makes the calls that it reads from standard input with the Python client, and prints what each gave."""

import asyncio
import json
import sys

from factmill_client import AsyncFactmill, Factmill, FactmillError

with asyncio.Runner() as loop:
    for line in sys.stdin:
        options, name, arguments, keywords = json.loads(line)
        client = (AsyncFactmill if sys.argv[1] == "async" else Factmill)(**options)
        finish = loop.run if sys.argv[1] == "async" else lambda result: result
        try:
            result = finish(getattr(client, name)(*arguments, **keywords))
            print(json.dumps({"result": result and result.model_dump(mode="json")}), flush=True)
        except FactmillError as error:
            print(json.dumps({"error": [error.code, error.status, error.message]}), flush=True)
        except ValueError as error:
            print(json.dumps({"error": ["NOT_SENT", None, str(error)]}), flush=True)
        finish(client.close())
