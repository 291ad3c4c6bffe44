from .base import Trial as Trial
