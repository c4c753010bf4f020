"""Routes for the playground."""

from fastapi import APIRouter

router = APIRouter()
