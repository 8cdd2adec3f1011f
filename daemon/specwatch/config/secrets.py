"""Secrets that are kept out of the configuration file."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from specwatch.config.section import beside_configuration
from specwatch_drivers.errors import SpecwatchError


def _in_secrets_folder(name: Path, info: ValidationInfo) -> Path:
    if len(name.parts) != 1:
        raise ValueError("give the name of a file in the folder `secrets` beside the configuration")
    return beside_configuration("secrets" / name, info)


# A file in `secrets`. It is read only when needed, so that commands such as `status` work without the right to.
SecretFile = Annotated[Path, AfterValidator(_in_secrets_folder)]


def read_secret(path: Path) -> str:
    """Under systemd, the unit hands each file of `secrets` over as the credential `secret_NAME`."""
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        credential = Path(folder, f"secret_{path.name}")
        path = credential if credential.exists() else path
    try:
        secret = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SpecwatchError(f"The secret {path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise SpecwatchError(f"The secret {path} is not saved as UTF-8 text.") from None
    if not secret:
        raise SpecwatchError(f"The secret {path} is empty.")
    return secret


def write_secret(path: Path, secret: str) -> None:
    """Into a new file that only its owner can read. On Windows it has the rights of its folder."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            print(secret, file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise SpecwatchError(f"specwatch cannot keep a secret in {path.parent}: {error.strerror}.") from None
