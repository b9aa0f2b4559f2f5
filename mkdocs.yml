site_name: replytree
site_description: Crawl comment threads into Parquet, and recover the reply tree where a site hides it
site_dir: build/site
strict: true
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The site loads nothing from other hosts.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Tutorial: index.md
  - Collect:
      - Crawl a site: crawling.md
      - Crawl comments that a script loads: widgets.md
      - Crawl a service's API: services.md
      - Import a table: importing.md
      - Import an export: exports.md
      - Parse a page: parsing.md
      - Write a profile: profiles.md
  - Recover trees:
      - Reconstruct and train: reconstructing.md
      - Evaluate and analyse: evaluating.md
      - Read and label in the report: report.md
      - Use Python: api.md
  - Share:
      - Make training data: selecting.md
      - Publish and forget: publishing.md
      - Do it responsibly: responsibility.md
  - Automate:
      - Run on a schedule: scheduling.md
      - Use several machines: scaling.md
  - Reference:
      - Commands: reference/commands.md
      - Python functions: reference/python.md
      - The dataset: dataset.md
      - Recipes: recipes.md
      - Platforms: platforms.md
  - Background:
      - The model: model.md
      - The papers' methods: papers.md
      - Architecture: architecture.md
  - Figures: figures.md
