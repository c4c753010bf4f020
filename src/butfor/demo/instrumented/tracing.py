from pathlib import Path

import butfor

FIRST_RELEASE = "5.1.0"


def start_tracing(service: str, url: str, scratch: Path, release: str = FIRST_RELEASE) -> None:
    butfor.init(
        service,
        release=release,
        environment="demo",
        url=url,
        content_purpose="investigating refund complaints",
        spool_dir=scratch / f"{service}.spool",
    )
