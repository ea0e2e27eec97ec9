from baselines_imit.core.video import tile_images

__all__ = ["tile_images"]
