"""Settings, read from `GENRETAG_*` environment variables."""

from pathlib import Path
from typing import Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from genretag.shared.errors import GenretagError


class Settings(BaseSettings):
    """Configuration. Each field is read from the variable `GENRETAG_<FIELD>`."""

    model_config = SettingsConfigDict(env_prefix="GENRETAG_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("genretag"))
    catalog_url: str = Field(default="", repr=False)
    models_url: str = ""
    broker_url: str = Field(default="redis://localhost:6379/0", repr=False)
    device: str | None = None
    lease_seconds: float = Field(default=60, ge=1)
    decoders: int | None = Field(default=None, ge=1)
    decode_timeout_seconds: float = Field(default=30, gt=0)
    root_map: dict[str, str] = {}
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(default=None, ge=1, le=65535)
    web_token: SecretStr | None = Field(default=None, min_length=16)
    musicnn_wheel: Path | None = None

    @model_validator(mode="after")
    def _apply_home_defaults(self) -> Self:
        self.home = self.home.expanduser().absolute()
        self.catalog_url = self.catalog_url or f"sqlite:///{self.home / 'catalog.db'}"
        self.models_url = self.models_url or str(self.home / "models")
        return self

    @property
    def has_default_registry(self) -> bool:
        """Whether `models_url` is the `models` directory under `home`."""
        return self.models_url == str(self.home / "models")

    @property
    def cache_directory(self) -> Path:
        """The directory of the feature cache and of training checkpoints."""
        return self.home / "cache"

    @classmethod
    def from_environment(cls) -> Self:
        """Read the settings. Raise a `GenretagError` that names the variable if one is invalid."""
        try:
            return cls()
        except ValidationError as error:
            first_error = error.errors()[0]
            name = f"GENRETAG_{first_error['loc'][0]}".upper()
            raise GenretagError(f"{name} is not valid: {first_error['msg']}") from None
        except SettingsError:  # only `root_map` is parsed as JSON
            raise GenretagError(
                'GENRETAG_ROOT_MAP must be JSON, such as {"/music": "/mnt/music"}'
            ) from None
