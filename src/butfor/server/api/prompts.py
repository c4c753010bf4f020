"""Routes for prompts, their versions and labels."""

from fastapi import APIRouter

router = APIRouter()
