"""Request bodies: limited, parsed and checked, with an error that names the cause."""

from itertools import islice
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

BODY_BYTES = 32_000_000


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    def documented(cls) -> dict[str, Any]:
        """For a route's `openapi_extra`."""
        content = {"application/json": {"schema": cls.model_json_schema()}}
        return {"requestBody": {"required": True, "content": content}}


B = TypeVar("B", bound=Body)


async def parse(request: Request, kind: type[B]) -> B:
    """FastAPI's own parsing has no size limit, repeats the input in its errors, and is slower."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "The body must be JSON. Send the header Content-Type: application/json.")
    size, data = int(request.headers.get("content-length", 0)), bytearray()
    if size <= BODY_BYTES:
        try:
            async for piece in request.stream():
                data += piece
                if (size := len(data)) > BODY_BYTES:
                    break
        except ClientDisconnect:
            raise HTTPException(400, "The body ended early. Send it again.") from None
    if size > BODY_BYTES:
        raise HTTPException(413, f"The body is over the limit of {BODY_BYTES / 1e6:g} MB. Send it in parts.")
    try:
        given = from_json(data, cache_strings=False)
    except ValueError as error:
        raise HTTPException(422, f"The body is not JSON ({error}). Send one object, in UTF-8.") from None
    if isinstance(given, dict):  # these many show that there is a stray field, without an error for each
        given = dict(islice(given.items(), len(kind.model_fields) + 1))
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:3]
        causes = [f"{'.'.join(map(str, fault['loc']))[:60] or 'body'}: {fault['msg']}" for fault in faults]
        raise HTTPException(
            422, f"{'; '.join(causes)}. The fields are: {', '.join(kind.model_fields)}."
        ) from None
