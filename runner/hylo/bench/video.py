from hylo.tools.video import check_video, write_videos

__all__ = ["check_video", "write_videos"]
