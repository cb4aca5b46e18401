"""Instance segmentation with MMDetection."""
