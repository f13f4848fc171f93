FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssl \
    && rm -rf /var/lib/apt/lists/*
COPY . /usr/src/rota
RUN pip install --no-cache-dir '/usr/src/rota[kube]'

# A new volume takes its owner from the folder that it covers.
RUN useradd --create-home rota \
    && install --directory --owner rota --group rota --mode 700 \
        /var/lib/rota /var/lib/rota/access /run/rota \
        /handout/service /handout/agent-1 /handout/agent-2
USER rota
WORKDIR /home/rota
ENV ROTA_HOME=/var/lib/rota
CMD ["rota", "--help"]
