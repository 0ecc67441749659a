FROM debian:13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/labeling-study
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir "/opt/labeling-study[analysis,postgres]"

# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --create-home study \
    && install --directory --owner study --mode 700 /data /backups

ENV PATH=/opt/venv/bin:$PATH LABELING_STUDY_HOME=/data
USER study
WORKDIR /home/study
EXPOSE 8000
CMD ["labeling-study", "serve", "--host", "0.0.0.0"]
