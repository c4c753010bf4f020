"""Routes for runs as evaluators see them."""

from fastapi import APIRouter

router = APIRouter()
