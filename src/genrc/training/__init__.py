"""Training StyleGAN2 generators, and judging what they make."""

from genrc.core.errors import require

require("torch", extra="photos", purpose="Screening, training, evaluating or auditing")
