"""Routes for manifests and drift."""

from fastapi import APIRouter

router = APIRouter()
