# A first flow, which needs no model. Replace it with one about your system, or describe
# a test in plain words in NAME.plan.txt, run it, and pin it with `proctor flow pin`.
goal: The suite runs, and can read the repository
tags: [smoke]

steps:
  - id: files
    title: The repository has files
    criteria: [Its top folder is not empty]
    checks:
      - run: ls -A
        expect: [{matches: '\S', covers: [1]}]

  # - id: home
  #   title: The home page loads
  #   criteria: [It answers, It has a title]
  #   checks:
  #     - http: GET $APP_URL/
  #       expect:
  #         - {status: 200, covers: [1]}
  #         - {matches: '<title>.+</title>', covers: [2]}
