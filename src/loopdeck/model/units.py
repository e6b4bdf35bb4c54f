"""Numbers read from files, bounded so that they can always be computed with and shown."""

from typing import Annotated

from msgspec import Meta

MINUTE = 60
HOUR = 3600
DAY = 86400
FAR_FUTURE = 2**35

Instant = Annotated[float, Meta(ge=0, le=FAR_FUTURE)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Amount = Annotated[float, Meta(ge=0, le=10**9)]
Positive = Annotated[float, Meta(gt=0, le=10**6)]
Pid = Annotated[int, Meta(gt=0, lt=2**31)]
