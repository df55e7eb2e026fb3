site_name: bayeslogit
site_description: Bayesian multilevel models with brms-style formulas, on Stan

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

nav:
  - Getting started: index.md
  - Installation: installation.md
  - Models:
      - Formulas: formulas.md
      - Codings: codings.md
      - Priors: priors.md
      - Families: families.md
      - Fits: fits.md
      - Diagnostics: diagnostics.md
      - Coming from brms: from-brms.md
  - Analyses:
      - Bayes factors: bayes-factors.md
      - Perception: perception.md
      - Classical methods: classical.md
      - Planning a study: planning.md
  - Evidence:
      - How the sampler works: sampler.md
      - The method: method.md
      - Speed: speed.md
      - Validation: validation.md
      - Perception checks: perception-checks.md
  - Reference:
      - API: api.md
      - Limits: limits.md
      - File format: file-format.md
      - Contributing: contributing.md
      - Credits: credits.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
