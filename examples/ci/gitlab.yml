# Add this to .gitlab-ci.yml, and set the variable ERRFLOW_URL to errflow's git address.
# Under a privileged runner the sandbox has overlays, and `mutate` keeps its build too.
errflow:
  image: rust:1-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
    CARGO_INSTALL_ROOT: /opt/errflow
    XDG_CACHE_HOME: /opt/errflow/cache
  # GitLab keeps only what is in the project's folder, so the cache travels as one archive, with its files' times.
  cache:
    key: errflow-$CI_COMMIT_REF_SLUG
    fallback_keys: [errflow-$CI_DEFAULT_BRANCH]
    paths: [errflow-cache.tar]
    when: always
  before_script:
    - if [ -e errflow-cache.tar ]; then tar -C /opt -xf errflow-cache.tar && rm errflow-cache.tar; fi
    - apt-get update
    - apt-get install --yes clang-22 llvm-22 libmpfr6 z3 bubblewrap cmake
    - cargo install --locked --git "$ERRFLOW_URL"
    - export PATH="/opt/errflow/bin:$PATH"
  script:
    - |
      if [ -n "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then
        errflow mutate --diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --mutants all --fail-under 80
      else
        errflow check
      fi
  after_script:
    - tar -C /opt --format=posix -cf errflow-cache.tar errflow
  artifacts:
    when: always
    expose_as: errflow report
    paths: [errflow-out/errflow-report.html]
