"""Routes for model endpoints and second opinions."""

from fastapi import APIRouter

router = APIRouter()
