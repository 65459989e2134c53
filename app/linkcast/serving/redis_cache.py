"""Redis as a cache that may vanish: one short deadline, no retries, and a breaker."""

import asyncio
import logging
import zlib
from collections.abc import Sequence
from contextlib import suppress

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ResponseError

from linkcast.errors import InputError, OverloadedError
from linkcast.serving import metrics
from linkcast.serving.batcher import Batcher

logger = logging.getLogger(__name__)

READ_DEADLINE = 0.1
_KEYS_PER_READ = 256
_BACKGROUND_DEADLINE = 2.0
_PROBE_INTERVAL = 1.0
_WRITE_INTERVAL = 0.02
_MOST_UNWRITTEN_BYTES = 2**24
_LARGEST_VALUE = 2**18
# One command for many values, since the client spends more on each than a search takes.
_SET_ALL = "for i, key in ipairs(KEYS) do redis.call('SETEX', key, ARGV[#ARGV], ARGV[i]) end"


def redis_client(url: str) -> Redis:
    """Connects on first use."""
    try:
        # The library's own timeout can swallow the cancellation that enforces ours.
        return Redis.from_url(url, retry=Retry(NoBackoff(), 0), socket_timeout=None, protocol=2)
    except ValueError:
        # The library's message may quote the URL, and so its password.
        raise InputError(
            "--redis-url must look like redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://... "
            "or unix://PATH.",
            field="redis_url",
        ) from None


class RedisCache:
    """After any failure, requests skip Redis until a probe in the background reaches it."""

    def __init__(self, url: str, seconds_to_live: int) -> None:
        self._client = redis_client(url)
        self._seconds_to_live = seconds_to_live
        self._reads = Batcher(self._read, batch_size=_KEYS_PER_READ, max_waiting=32_768)
        self._unwritten: dict[bytes, bytes] = {}
        self._unwritten_bytes = 0
        self._has_refused = False
        self._writer: asyncio.Task[None] | None = None
        self._probe: asyncio.Task[None] | None = None

    async def get(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        """Takes two deadlines at most: that of a read under way, and its own."""
        if self._probe:
            return [None] * len(keys)
        if self._reads.waiting + len(keys) <= _KEYS_PER_READ:
            return await self._reads.submit(keys)
        with suppress(OverloadedError, TimeoutError):
            async with asyncio.timeout(READ_DEADLINE):
                return await self._reads.submit(keys)
        return [None] * len(keys)

    def put(self, key: bytes, value: bytes) -> None:
        """Write later, or never if Redis cannot keep up."""
        if (
            self._probe
            or len(value) > _LARGEST_VALUE
            or self._unwritten_bytes > _MOST_UNWRITTEN_BYTES
        ):
            return
        self._unwritten[key] = _seal(key, value) + value
        self._unwritten_bytes += len(value)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def close(self) -> None:
        tasks = [task for task in (self._writer, self._probe) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._client.connection_pool.disconnect()

    async def _read(self, keys: list[bytes]) -> list[bytes | None]:
        if not self._probe:
            try:
                async with asyncio.timeout(READ_DEADLINE):
                    values = await self._client.mget(keys)
                return [_unsealed(key, value) for key, value in zip(keys, values, strict=True)]
            except Exception as error:  # Whatever went wrong, the answer can be computed.
                self._trip(error)
        return [None] * len(keys)

    async def _write(self) -> None:
        while self._unwritten:
            await asyncio.sleep(_WRITE_INTERVAL)
            entries, self._unwritten, self._unwritten_bytes = self._unwritten, {}, 0
            arguments = [*entries, *entries.values(), b"%d" % self._seconds_to_live]
            try:
                async with asyncio.timeout(_BACKGROUND_DEADLINE):
                    await self._client.eval(_SET_ALL, len(entries), *arguments)
            except ResponseError as error:
                # A full or read-only Redis refuses writes, and is still worth reading.
                if not self._has_refused:
                    logger.warning("Redis refuses to store answers (%s).", type(error).__name__)
                self._has_refused = True
            except Exception as error:
                self._trip(error)

    def _trip(self, error: Exception) -> None:
        if not self._probe:
            logger.warning("Answering without Redis until it is back (%s).", type(error).__name__)
            metrics.REDIS_DOWN.set(1)
            self._probe = asyncio.create_task(self._await_recovery())

    async def _await_recovery(self) -> None:
        while not await self._is_quick():
            pass
        logger.info("Redis is back.")
        metrics.REDIS_DOWN.set(0)
        self._probe = None

    async def _is_quick(self) -> bool:
        await asyncio.sleep(_PROBE_INTERVAL)
        try:
            # The first read may have to connect; the second must meet a request's deadline.
            for deadline in (_BACKGROUND_DEADLINE, READ_DEADLINE):
                async with asyncio.timeout(deadline):
                    await self._client.mget([b"linkcast:probe"])
        except Exception:
            return False
        return True


def _seal(key: bytes, value: bytes) -> bytes:
    return b"%08x" % zlib.crc32(value, zlib.crc32(key))


def _unsealed(key: bytes, stored: object) -> bytes | None:
    """The value, unless it was damaged or belongs under another key."""
    if isinstance(stored, bytes) and stored[:8] == _seal(key, stored[8:]):
        return stored[8:]
    return None
