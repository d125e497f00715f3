"""tifffile's zarr store, with the ranged reads that zarr 3.5 asks of it."""

from zarr.abc.store import ByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import WrapperStore


class RangedStore(WrapperStore[Store]):
    """tifffile decodes whole tiles and refuses a range, so the range is cut from the tile."""

    async def get(self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None) -> Buffer | None:
        if not isinstance(byte_range, RangeByteRequest):
            return await super().get(key, prototype, byte_range)
        tile = await super().get(key, prototype)
        return None if tile is None else tile[byte_range.start : byte_range.end]
