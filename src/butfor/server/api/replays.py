"""Routes for replays."""

from fastapi import APIRouter

router = APIRouter()
