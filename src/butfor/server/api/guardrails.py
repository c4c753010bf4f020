"""Routes for what guardrails did."""

from fastapi import APIRouter

router = APIRouter()
