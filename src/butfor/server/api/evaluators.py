"""Routes for evaluators and their versions."""

from fastapi import APIRouter

router = APIRouter()
