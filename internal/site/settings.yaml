# Only url is needed. The numbers shown are the defaults.
#
# start: /
# canonical_host: www.example.com
# sitemap: /sitemap.xml
# routes: [/contact/, /landing/]
# routes_command: ./scripts/list-routes
# exclude: [/admin/, "*?sort="]
# skip: [external]
# render: false
#
# Secrets are variables, read at each run and never stored:
# headers: {X-Staging-Token: "${STAGING_TOKEN}"}
# basic_auth: {user: qa, password: "${STAGING_PASSWORD}"}
# sign_in:
#   - {http: POST $SITE_URL/login, form: {user: qa, password: $SITE_PASSWORD}}
#
# forms:
#   - {path: /api/contact, honeypot: company, required: [name, email]}
# health:
#   - {path: /api/health, field: data.db, equals: connected}
#
# timeout_seconds: 15
# concurrency: 8
# requests_per_second: 0
# max_pages: 25000
# max_depth: 1000
# max_query_variants: 25
# max_page_mib: 16
# max_minutes: 30
#
# For proctor watch; an interval of 0 is off:
# interval_minutes: 60
# watch_flow: false
