# yamllint disable-file
# prettier-ignore
---
# Written by `supervisor init`, which upgrades it. The supervisor finds each field by its label.
name: Study
description: A comparison with fixed controls. Open it first, and add its runs and code tasks with "Create sub-issue".
labels: [study]
body:
  - type: textarea
    id: question
    attributes:
      label: Question
      description: What will this comparison tell you?
    validations:
      required: true
  - type: textarea
    id: arms
    attributes:
      label: Arms
      description: What is compared, one arm a line, as a name, a colon and its settings.
      placeholder: |
        lora: adapter=lora rank=8
        full: adapter=none
      render: text
    validations:
      required: true
  - type: textarea
    id: controlled
    attributes:
      label: Controlled
      description: Settings that no run may change, one a line, each with its reason.
      placeholder: |
        lr=3e-4  # tuned for the baseline
        seed in 1,2,3  # every arm needs all three
      render: text
  - type: textarea
    id: adaptable
    attributes:
      label: Adaptable
      description: Settings that the agent may change without asking, one a line, each with its rule.
      placeholder: |
        batch  # halve it when memory runs out
      render: text
  - type: textarea
    id: criteria
    attributes:
      label: Criteria
      description: What result would settle the question? A line that compares two arms, as below, is evaluated from the runs.
      placeholder: |
        accuracy: lora >= full - 0.01
  - type: input
    id: budget
    attributes:
      label: Budget
      description: A cap on the sum over the sub-issues. Any of GPU hours, time, tokens and dollars. Empty means no limit.
      placeholder: 40 GPU hours, 2 days
  - type: textarea
    id: context
    attributes:
      label: Context
      description: Links and background. You can edit this without a new approval.
