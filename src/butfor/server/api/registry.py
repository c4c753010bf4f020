"""Routes for the agent registry."""

from fastapi import APIRouter

router = APIRouter()
