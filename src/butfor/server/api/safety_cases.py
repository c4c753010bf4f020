"""Routes for the safety case."""

from fastapi import APIRouter

router = APIRouter()
