"""Routes for the review queue and calibration."""

from fastapi import APIRouter

router = APIRouter()
