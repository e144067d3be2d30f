"""Request bodies: limited, parsed and checked, with an error that names the cause."""

import asyncio
from itertools import islice
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

BODY_BYTES = 32_000_000
SILENCE_SECONDS = 10
LEAST_BYTES_A_SECOND = 1_000  # on average, once SILENCE_SECONDS have passed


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
    data = await _received(request)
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


async def _received(request: Request) -> bytearray:
    size, data = int(request.headers.get("content-length", 0)), bytearray()
    now = asyncio.get_running_loop().time
    started = now()
    if size <= BODY_BYTES:
        try:
            async with asyncio.timeout(SILENCE_SECONDS) as deadline:
                async for piece in request.stream():
                    data += piece
                    if len(data) > BODY_BYTES:
                        break
                    if len(data) != size:
                        earned = started + len(data) / LEAST_BYTES_A_SECOND
                        deadline.reschedule(min(now(), earned) + SILENCE_SECONDS)
        except ClientDisconnect:
            raise HTTPException(400, "The body ended early. Send it again.") from None
        except TimeoutError:
            raise HTTPException(
                408, "The body did not arrive in time. Send it again.", {"Connection": "close"}
            ) from None
    if max(size, len(data)) > BODY_BYTES:
        raise HTTPException(413, f"The body is over the limit of {BODY_BYTES / 1e6:g} MB. Send it in parts.")
    return data
