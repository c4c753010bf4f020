"""People who sign in, on a server that has sign-in on."""

import secrets

import httpx

from support.projects import Caller, server_admin

PASSWORD = "plum lantern orbit mosaic"


def hashing_quickly(server):
    """Before it starts."""
    server.hashes_quickly = True
    return server


def new_email(domain="example.com"):
    return f"ada-{secrets.token_hex(4)}@{domain}"


def token_of(made):
    return made["link"].partition("#")[2]


def invite(project, role, email=None, **grant):
    asked = {"email": email or new_email(), "role": role, **grant}
    return server_admin(project.server, project.id).post("/invitations", asked)


class Visitor(Caller):
    """Keeps cookies, as a browser does, and has no key."""

    def __init__(self, server, **headers):
        self.server = server
        self.http = httpx.Client(
            base_url=server.url,
            headers=headers,
            timeout=60,
            trust_env=False,
            transport=server.http._transport,
        )

    def sign_in(self, email, password=PASSWORD):
        return self.request("POST", "/sign-in/password", {"email": email, "password": password})

    def follow(self, made, password=PASSWORD, **more):
        """An invitation's link, or a reset's."""
        return self.request("POST", "/sign-in/link", {"token": token_of(made), "password": password, **more})

    @property
    def is_signed_in(self):
        return {200: True, 401: False}[self.request("GET", "/me").status_code]


class Member(Visitor):
    """A new person, signed in. `grant` may give their tenant, without and manages_server."""

    def __init__(self, project, role, email=None, name="Ada Lovelace", **grant):
        super().__init__(project.server)
        invitation = invite(project, role, email, **grant)
        self.follow(invitation, name=name).raise_for_status()
        self.email, self.id = invitation["email"], self.get("/me")["person"]["id"]
