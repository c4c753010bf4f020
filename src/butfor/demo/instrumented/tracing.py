from pathlib import Path

import butfor


def start_tracing(service: str, url: str, scratch: Path) -> None:
    butfor.init(
        service,
        release="5.1.0",
        environment="demo",
        url=url,
        content_purpose="investigating refund complaints",
        spool_dir=scratch / f"{service}.spool",
    )
