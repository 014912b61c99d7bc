self-hosted-runner:
  labels: [strixhalo]
