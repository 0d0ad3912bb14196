"""oidc-provider-mock, on the Authlib that the product uses. Import it from here, or run this module."""

import runpy
from operator import attrgetter

from authlib.oauth2.rfc6749.requests import OAuth2Request
from oidc_provider_mock import User, app

__all__ = ["User", "app"]

# The mock 0.4.8 reads these from a request. Authlib 1.10 has them only on its payload.
for name in ("redirect_uri", "data"):
    setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")))

if __name__ == "__main__":
    runpy.run_module("oidc_provider_mock", run_name="__main__")
