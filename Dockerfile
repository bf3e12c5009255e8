FROM python:3.15-slim

# For DataX, whose folder is mounted. Build with --build-arg JAVA= to leave Java out.
ARG JAVA=default-jre-headless
# Debian drops a package's old versions, so a pinned one would soon stop building.
# hadolint ignore=DL3008
RUN if [ -n "$JAVA" ]; then \
      apt-get update \
      && apt-get install --yes --no-install-recommends "$JAVA" \
      && rm -rf /var/lib/apt/lists/*; \
    fi

WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps --editable . \
    && python -m compileall -q . \
    && useradd --uid 10001 --home-dir /data --create-home syncdeck

USER 10001
ENV SYNCDECK_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["python", "manage.py"]
CMD ["up", "--host", "0.0.0.0"]
