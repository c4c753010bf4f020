"""Routes for experiments."""

from fastapi import APIRouter

router = APIRouter()
