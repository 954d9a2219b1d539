# Written by tierup. Edit the recipe, not this file.
helmfiles:
  - level-0.yaml
  - level-1.yaml
  - level-2.yaml
  - level-3.yaml
