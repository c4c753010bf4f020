"""Prints the OpenAPI document, from which the web app's types are generated."""

import json

from butfor.server.api.application import create_application

if __name__ == "__main__":
    print(json.dumps(create_application().openapi(), indent=2))
