from baselines_imit.storage.video import tile_images

__all__ = ["tile_images"]
