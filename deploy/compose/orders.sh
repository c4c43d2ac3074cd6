#!/usr/bin/env bash
# Prints sample orders without end, each in two fragments. Some are tests, and a few are broken.
for ((id = 1; ; id++)); do
    echo "{\"id\":$id,\"ship\":{\"city\":\"Oslo\"},\"lines\":[{\"sku\":\"tea\",\"qty\":2},{\"sku\":\"cup\",\"qty\":1}]}"
    sleep 0.05
    echo "{\"id\":$id,\"status\":\"shipped\"}"
    ((id % 10)) || echo '{"id":0,"test":true}'
    ((id % 50)) || echo '{"id":'
done
