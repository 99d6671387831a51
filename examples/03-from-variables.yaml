# One file for many clusters. Variables are replaced only when you ask:
#
#   STAGE=review eksact plan -f examples/03-from-variables.yaml --expand-env --sandbox
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: shop-${STAGE:-dev}
  region: ${REGION:-us-west-2}

managedNodeGroups:
  - name: general
    desiredCapacity: ${NODES:-2}
