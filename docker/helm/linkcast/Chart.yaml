apiVersion: v2
name: linkcast
description: Link prediction for knowledge graphs.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
