"""Routes for scores."""

from fastapi import APIRouter

router = APIRouter()
