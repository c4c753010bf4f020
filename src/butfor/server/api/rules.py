"""Routes for the rules that run evaluators."""

from fastapi import APIRouter

router = APIRouter()
