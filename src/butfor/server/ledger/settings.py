from pathlib import Path

from pydantic import BaseModel, Field, HttpUrl, field_validator


class LedgerSettings(BaseModel):
    timestamp_url: HttpUrl | None = Field(
        None, description="An RFC 3161 authority that timestamps [the ledger](ledger.md)."
    )
    timestamp_certificate: Path | None = Field(None, description="The authority's root certificate, in PEM.")
    timestamp_seconds: float = Field(
        300, ge=1, le=86400, description="The least time between two timestamps."
    )

    @field_validator("timestamp_certificate")
    @classmethod
    def _holds_a_certificate(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        from butfor.proofs.errors import ProofError
        from butfor.proofs.timestamps import parse_authorities

        try:
            parse_authorities(path.expanduser().read_bytes())
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None
        except ProofError:
            raise ValueError(f"{path} is not a certificate in PEM form") from None
        return path.expanduser()
