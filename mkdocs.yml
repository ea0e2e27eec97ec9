site_name: baselines_imit
site_description: Imitation and reinforcement learning, with the flags, files and physics of openai/baselines
site_dir: build/site
use_directory_urls: false  # so that the site can be read from a folder, with no server

theme:
  name: material
  font: false  # the reader's own fonts, so that pages load nothing from another host
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [docs/_site/hooks.py]
exclude_docs: |
  _site/
  __pycache__/
not_in_nav: |
  repository/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

# The hook adds the pages of docs/learners/ to Methods, in the order of learners.md, and its own pages to Reference.
nav:
  - Start:
      - Overview: index.md
      - tutorial.md
  - Guides:
      - commands.md
      - environments.md
      - imitation.md
      - evaluating.md
      - comparisons.md
      - reproducing.md
      - python.md
      - extending.md
      - porting.md
      - repositories.md
      - other-files.md
      - other-models.md
      - export.md
      - image.md
  - Methods:
      - learners.md
  - Results:
      - results.md
      - more-results.md
      - performance.md
  - Reference:
      - reference.md
      - files.md
      - differences.md
  - Project:
      - architecture.md
      - repository/CONTRIBUTING.md
