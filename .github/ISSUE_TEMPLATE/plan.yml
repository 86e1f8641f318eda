# yamllint disable-file
# prettier-ignore
---
# Written by `supervisor init`, which upgrades it. The supervisor finds each field by its label.
name: Plan
description: Several tasks that one `publish` approves together. Open it first, and add each task with "Create sub-issue".
labels: [plan]
body:
  - type: textarea
    id: goal
    attributes:
      label: Goal
      description: What should be true when every task is done?
    validations:
      required: true
  - type: input
    id: budget
    attributes:
      label: Budget
      description: A cap on the sum over the sub-issues. Any of GPU hours, time, tokens and dollars. Empty means no limit.
      placeholder: 2 days, 20M tokens
  - type: textarea
    id: context
    attributes:
      label: Context
      description: Links and background. You can edit this without a new approval.
