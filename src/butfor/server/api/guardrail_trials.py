"""Routes for trying a guardrail on past traffic."""

from fastapi import APIRouter

router = APIRouter()
