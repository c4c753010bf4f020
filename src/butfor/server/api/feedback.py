"""Routes for feedback."""

from fastapi import APIRouter

router = APIRouter()
