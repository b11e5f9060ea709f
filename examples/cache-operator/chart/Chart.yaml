apiVersion: v2
name: cache-operator
version: 0.1.0
appVersion: 0.1.0
